root = meson.project_source_root()

rig_needs = [host_drivers, dependency('cmocka')]
rig_library = static_library('rig', 'unit/rig.c', dependencies: rig_needs)
rig = declare_dependency(link_with: rig_library, dependencies: rig_needs)
unit_tests = [
  'agenda',
  'buffer',
  'core',
  'dcqcn',
  'edge',
  'endings',
  'examples',
  'expect',
  'growth',
  'link',
  'live',
  'nic',
  'pfc',
  'property',
  'red',
  'run_ahead',
  'scenario',
  'scheduler',
  'short_cuts',
  'stripes',
  'typed_input',
  'wire',
  'workload',
]
foreach name : unit_tests
  needs = name in ['live', 'run_ahead'] ? [rig, dpdk_drivers, dpdk] : [rig]
  program = executable('test_' + name, 'unit/test_' + name + '.c', dependencies: needs)
  test(name, program, suite: 'unit', workdir: root, timeout: 600)
endforeach

client_needs = [dpdk_drivers, dpdk]
client = declare_dependency(
  link_with: static_library('client', 'tools/client.c', dependencies: client_needs),
  dependencies: client_needs,
)
tools = [
  executable('bare_copy', 'tools/bare_copy.c', dependencies: host_drivers),
  executable('blast', 'tools/blast.c', dependencies: host_drivers),
  shared_module('failing_calloc', 'tools/failing_calloc.c', override_options: 'b_sanitize=none'),
  executable('mixed_flows', 'tools/mixed_flows.c', dependencies: host_drivers),
  executable('reading_cost', 'tools/reading_cost.c', dependencies: host_drivers),
  executable('memif_peer', 'tools/memif_peer.c', dependencies: client),
]

# Only the benchmarks use these.
executable('flood', 'tools/flood.c', dependencies: client)
executable('one_at_a_time', 'tools/one_at_a_time.c', dependencies: client)
executable('sched_pipeline', 'tools/sched_pipeline.c', dependencies: [dpdk_drivers, dpdk])

system_environment = {
  'BUILD': meson.project_build_root(),
  'SANITIZED': get_option('b_sanitize') == 'none' ? '' : 'yes',
}
as_script = {'env': system_environment, 'workdir': root, 'timeout': 900}
system_tests = [
  'cli',
  'flows',
  'limits',
  'presets',
  'captures',
  'public_captures',
  'kernel_ports',
  'memif',
  'hosts',
  'scripting',
  'pauses',
  'workers',
  'guests',
]
foreach name : system_tests
  test(
    name,
    files('system' / name + '.sh'),
    suite: name == 'guests' ? 'guests' : 'system',
    kwargs: as_script,
    depends: [rocelab, tools],
    # These have no host that could be kept waiting.
    is_parallel: name in ['cli', 'flows', 'limits', 'presets', 'captures', 'public_captures'],
  )
endforeach

subdir('transport')
subdir('interop')
subdir('stock')
subdir('collectives')
subdir('compare')
subdir('cost')
subdir('verbs')
subdir('import')
subdir('diagnosis')
subdir('doctor')
subdir('edge')
subdir('fabric')
subdir('fuzz')
subdir('inspection')
subdir('jobs')
subdir('manual')
subdir('package')
subdir('pci')
subdir('report')
subdir('resilience')
subdir('review')
subdir('stack')
subdir('structure')
subdir('watch')
subdir('wire')
subdir('xdp')
