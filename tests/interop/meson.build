foreach name : ['acks', 'cm_early', 'cm_lookups', 'cm_loss', 'cm_messages', 'cm_terms']
  program = executable('test_' + name, ['test_' + name + '.c', 'cm_pair.c'], dependencies: rig)
  test(name, program, suite: 'unit', workdir: root, timeout: 600)
endforeach

interop_tools = [
  executable('icrc_judge', 'icrc_judge.c', dependencies: dependency('libpcap')),
  executable(
    'nic_peer',
    ['exercise.c', 'fiber.c', 'nic_endpoint.c', 'nic_peer.c', 'rping_server.c'],
    dependencies: [dpdk_drivers, dpdk],
  ),
]
verbs = [dependency('libibverbs', required: false), dependency('librdmacm', required: false)]
if verbs[0].found() and verbs[1].found()
  interop_tools += executable(
    'verbs_peer',
    ['exercise.c', 'verbs_peer.c'],
    dependencies: [verbs, model.partial_dependency(includes: true)],
  )
endif

foreach name, suite : {'modelled_frames': 'system', 'soft_roce': 'guests'}
  test(
    name,
    files(name + '.sh'),
    suite: suite,
    kwargs: as_script,
    depends: [rocelab, interop_tools],
    is_parallel: false,
  )
endforeach
