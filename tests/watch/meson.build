foreach name : ['microbursts']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: rig)
  test(name, program, suite: 'unit', workdir: root, timeout: 600)
endforeach
