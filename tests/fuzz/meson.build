# Each is NAME.c, with what else it needs.
fuzz_targets = {
  'capture': ['capture_script.c'],
  'connection_manager': ['forgery.c', '../transport/bench.c'],
  'control': ['stage.c'],
  'frame': ['forgery.c', 'frame_wire.c'],
  'import': [],
  'scenario': ['scenario_mutator.c'],
  'transport': ['forgery.c', 'transport_guard.c', '../transport/bench.c'],
  'verbs': [
    'stage.c',
    'verbs_cm.c',
    'verbs_objects.c',
    'verbs_program.c',
    'verbs_queues.c',
    'verbs_system.c',
    '../verbs/commands.c',
  ],
}

fuzzers = []
foreach name, sources : fuzz_targets
  # Without libFuzzer they are declared all the same, for the linter.
  fuzzers += build_target(
    name,
    name + '.c',
    sources,
    target_type: get_option('fuzz') ? 'executable' : 'static_library',
    build_by_default: false,
    dependencies: [rig, lab_drivers],
    link_args: '-fsanitize=fuzzer',
  )
endforeach
alias_target('fuzzers', fuzzers, rig_library)
