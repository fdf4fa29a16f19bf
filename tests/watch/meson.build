foreach name : ['microbursts']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: rig)
  test(name, program, suite: 'unit', workdir: root, timeout: 600)
endforeach

foreach name, suite : {'capturing': 'system'}
  test(
    name,
    files(name + '.sh'),
    suite: suite,
    env: system_environment,
    depends: rocelab,
    workdir: root,
    timeout: 900,
  )
endforeach
