pci_unit_needs = [rig, dpdk_drivers, dpdk, cc.find_library('rte_net_ring')]
test(
  'pci',
  executable(
    'test_pci',
    ['test_pci.c', 'device_cases.c', 'port_cases.c'],
    c_args: '-DALLOW_EXPERIMENTAL_API',
    include_directories: '../unit',
    dependencies: pci_unit_needs,
  ),
  suite: 'unit',
  workdir: root,
  timeout: 120,
)

foreach name, suite : {'selftest': 'system', 'box': 'guests'}
  test(name, files(name + '.sh'), suite: suite, kwargs: as_script, depends: rocelab, is_parallel: false)
endforeach
