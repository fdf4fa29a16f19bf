fabric_tests = [
  'deadlocks',
  'failures',
  'balance',
  'balance_studies',
  'routes',
  'static_routes',
  'overrides',
  'presets',
  'scale_up',
  'storms',
  'topologies',
  'trees',
  'voq',
  'workers',
]
foreach name : fabric_tests
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: rig)
  test(name, program, suite: 'unit', workdir: root, timeout: 600)
endforeach

test(
  'whole',
  executable('test_whole', 'test_whole.c', 'audit.c', 'draw.c', dependencies: bench),
  suite: 'unit',
  workdir: root,
  timeout: 600,
)
