test_diagnosis = executable(
  'test_diagnosis',
  'main.c',
  'packets.c',
  'test_aim.c',
  'test_preflight.c',
  'test_symptoms.c',
  include_directories: '../unit',
  dependencies: rig,
)
test('diagnosis', test_diagnosis, suite: 'unit', workdir: root, timeout: 600)

test(
  'preflight',
  files('preflight.sh'),
  suite: ['system', 'prompt'],
  kwargs: as_script,
  depends: rocelab,
  is_parallel: false,
)
