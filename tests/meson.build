tools = [
  executable('blast', 'tools/blast.c', dependencies: host_drivers),
  executable('memif_peer', 'tools/memif_peer.c', dependencies: [dpdk_drivers, dpdk]),
]
