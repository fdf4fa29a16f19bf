if not (verbs[0].found() and verbs[1].found())
  subdir_done()
endif

needs = [verbs, lab_drivers, dependency('cmocka')]
helpers = static_library(
  'verbs_helpers',
  ['children.c', 'commands.c', 'ends.c', 'ids.c', 'nodes.c', '../transport/dice.c'],
  include_directories: '../unit',
  dependencies: needs,
)
programs = []
foreach name : [
  'cm',
  'completions',
  'datagrams',
  'exhaustion',
  'isolation',
  'killing',
  'malformed',
  'memory',
  'port',
  'posting',
  'processes',
  'random_commands',
  'random_queues',
  'shared_receives',
  'states',
]
  programs += executable(
    'test_' + name,
    'test_' + name + '.c',
    include_directories: '../unit',
    link_with: helpers,
    dependencies: needs,
  )
endforeach

test(
  'verbs',
  files('programs.sh'),
  args: programs,
  suite: 'system',
  kwargs: as_script,
  depends: [rocelab, verbs_shim, clock_library],
  is_parallel: false,
)
