foreach name : ['page', 'recording']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: rig)
  test('report_' + name, program, suite: 'unit', workdir: root, timeout: 600)
endforeach

test('report', files('report.sh'), suite: 'system', kwargs: as_script, depends: rocelab)
