survey_drivers = declare_dependency(
  link_with: static_library(
    'survey',
    'cores.c',
    'nics.c',
    'rehearsal.c',
    'scratch.c',
    'survey.c',
    'way_in.c',
    dependencies: [dpdk_drivers, dpdk, xdp_needs],
  ),
  dependencies: dpdk_drivers,
)
