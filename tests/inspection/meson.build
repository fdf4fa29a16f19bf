tap = static_library('tap', 'tap.c', include_directories: '../unit', dependencies: rig_needs)
foreach name : ['copies', 'delivery', 'frames', 'pauses', 'sequences', 'timeouts']
  program = executable(
    'test_inspection_' + name,
    'test_' + name + '.c',
    include_directories: '../unit',
    link_with: tap,
    dependencies: rig_needs,
  )
  test('inspection_' + name, program, suite: 'unit', workdir: root, timeout: 600)
endforeach

program = executable(
  'test_capture_reader',
  'test_capture_reader.c',
  include_directories: '../unit',
  dependencies: rig_needs,
)
test('capture_reader', program, suite: 'unit', workdir: root, timeout: 600)

test('inspect', files('inspect.sh'), suite: 'system', kwargs: as_script, depends: rocelab)
