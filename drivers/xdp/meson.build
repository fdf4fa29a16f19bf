xdp_sources = files(
  'af_xdp.c',
  'checksum.c',
  'netdev.c',
  'queue.c',
  'report.c',
  'sender.c',
  'steering.c',
)
xdp_needs = [dependency('libbpf'), dependency('libxdp')]

# For the BPF target, clang does not look where Debian keeps <asm/types.h>.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: true).stdout().strip()
compile_bpf = [
  find_program('clang'),
  ['-target', 'bpf', '-O2', '-g', '-Wall', '-Wextra', get_option('werror') ? '-Werror' : []],
  ['-idirafter', '/usr/include' / multiarch],
]
foreach name, flags : {'steer_plain': [], 'steer_with_tags': ['-DREAD_STRIPPED_TAGS']}
  object = custom_target(
    input: 'steer.bpf.c',
    output: name + '.bpf.o',
    depend_files: 'steer.h',
    command: [compile_bpf, flags, '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  xdp_sources += custom_target(
    input: object,
    output: name + '.c',
    command: [embed, '@INPUT@', name],
    capture: true,
  )
endforeach
