host_sources = files(
  'host/capture.c',
  'host/capture_file.c',
  'host/capture_reader.c',
  'host/cleaner.c',
  'host/crew.c',
  'host/detach.c',
  'host/draft.c',
  'host/folder.c',
  'host/frame_filter.c',
  'host/heap_bytes.c',
  'host/helper_thread.c',
  'host/hpcc_files.c',
  'host/installation.c',
  'host/interface.c',
  'host/ip.c',
  'host/isolate.c',
  'host/journal.c',
  'host/json_lines.c',
  'host/listen_address.c',
  'host/local_socket.c',
  'host/namespaces.c',
  'host/netlink.c',
  'host/outputs.c',
  'host/overhear.c',
  'host/packet_ring.c',
  'host/page_server.c',
  'host/pcap_host.c',
  'host/pcapng.c',
  'host/plugin.c',
  'host/processes.c',
  'host/program.c',
  'host/progress.c',
  'host/report_file.c',
  'host/series_files.c',
  'host/signals.c',
  'host/simulate.c',
  'host/spare_descriptor.c',
  'host/spool.c',
  'host/tap_reader.c',
  'host/team.c',
  'host/text_file.c',
  'host/transcript.c',
  'host/watch.c',
  'host/xdp_support.c',
)
lab_sources = files(
  'lab/board.c',
  'lab/changes.c',
  'lab/commands.c',
  'lab/control.c',
  'lab/control_ask.c',
  'lab/entry.c',
  'lab/lab.c',
  'lab/live_capture.c',
  'lab/prometheus.c',
  'lab/requests.c',
  'lab/runtime.c',
  'lab/site_requests.c',
  'lab/sites.c',
  'lab/starvation.c',
  'lab/tenants.c',
  'lab/trunk.c',
  'lab/uplink.c',
  'lab/view.c',
)
dpdk_sources = files(
  'dpdk/af_packet.c',
  'dpdk/eal.c',
  'dpdk/ethdev.c',
  'dpdk/intake.c',
  'dpdk/interrupt_gate.c',
  'dpdk/kernel_port.c',
  'dpdk/lcores.c',
  'dpdk/link_watch.c',
  'dpdk/live.c',
  'dpdk/live_port.c',
  'dpdk/mbuf_bytes.c',
  'dpdk/memory_port.c',
  'dpdk/pool_size.c',
  'dpdk/telemetry.c',
  'dpdk/worker.c',
)

install_paths = configuration_data()
install_paths.set_quoted('LIBRARIES_FROM_COMMAND', way['command to libraries'])
install_paths.set_quoted('SHARED_FROM_COMMAND', way['command to shared'])
install_paths.set_quoted('SHARED_FOLDER', shared_folder)
configure_file(output: 'install_paths.h', configuration: install_paths)

host_needs = [
  model,
  dependency('libpcap'),
  dependency('libmnl'),
  dependency('libevent'),
  dependency('threads'),
]
host_drivers = declare_dependency(
  link_with: static_library('host', host_sources, dependencies: host_needs),
  include_directories: '.',
  dependencies: host_needs,
)

subdir('clock')
subdir('mpi')
subdir('verbs')
lab_drivers = declare_dependency(
  link_with: static_library(
    'lab',
    lab_sources,
    verbs_sources,
    dependencies: [host_drivers, verbs_headers],
  ),
  dependencies: [host_drivers, verbs_headers],
)

# The vdev bus is a driver, so libdpdk's pkg-config file leaves it out.
dpdk = [dependency('libdpdk', include_type: 'system'), cc.find_library('rte_bus_vdev')]
subdir('xdp')
subdir('dpdk/pci')
dpdk_drivers = declare_dependency(
  link_with: static_library(
    'dpdk',
    dpdk_sources,
    pci_sources,
    xdp_sources,
    c_args: '-DALLOW_EXPERIMENTAL_API',
    dependencies: [lab_drivers, dpdk, pci_needs, xdp_needs],
  ),
  dependencies: lab_drivers,
)
subdir('survey')
