foreach name : ['inspection', 'capture_reader']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    include_directories: '../unit',
    dependencies: rig_needs,
  )
  test(name, program, suite: 'unit', workdir: root, timeout: 600)
endforeach

test(
  'inspect',
  files('inspect.sh'),
  suite: 'system',
  env: system_environment,
  depends: rocelab,
  workdir: root,
  timeout: 300,
)
