test_verdicts = executable(
  'test_verdicts',
  'test_verdicts.c',
  include_directories: '../unit',
  dependencies: rig,
)
test('doctor_verdicts', test_verdicts, suite: 'unit')

refuse_calls = executable(
  'refuse_calls',
  'refuse_calls.c',
  dependencies: model.partial_dependency(includes: true),
)
test(
  'doctor',
  files('restrictions.sh'),
  suite: 'system',
  kwargs: as_script,
  depends: [rocelab, refuse_calls],
  is_parallel: false,
)
