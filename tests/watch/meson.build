foreach name : ['changes', 'microbursts', 'readings']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: rig)
  test(name, program, suite: 'unit', workdir: root, timeout: 600)
endforeach

foreach name, suite : {'capturing': 'system', 'watching': 'system', 'pfc_under_perftest': 'stock'}
  test(
    name,
    files(name + '.sh'),
    suite: suite,
    kwargs: as_script,
    depends: rocelab,
    is_parallel: suite == 'system',
  )
endforeach
