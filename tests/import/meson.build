importing = static_library('importing', 'importing.c', dependencies: rig)
foreach name : ['aicb', 'gaps', 'hpcc', 'htsim', 'limits', 'sonic', 'typed']
  program = executable('test_import_' + name, 'test_' + name + '.c', link_with: importing, dependencies: rig)
  test('import_' + name, program, suite: 'unit', workdir: root)
endforeach

foreach name : ['import', 'public_imports']
  test(name, files(name + '.sh'), suite: 'system', kwargs: as_script, depends: rocelab)
endforeach
