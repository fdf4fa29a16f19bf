verbs_sources = files(
  'cm/addressing.c',
  'cm/channel.c',
  'cm/connecting.c',
  'commands.c',
  'completions.c',
  'context.c',
  'device.c',
  'event_pipe.c',
  'process_memory.c',
  'query.c',
  'queue_pair.c',
  'receives.c',
  'registration.c',
  'sends.c',
  'server.c',
  'shared_queue.c',
  'sysfs.c',
  'table.c',
  'transitions.c',
)
verbs_headers = dependency('libibverbs').partial_dependency(compile_args: true, includes: true)

# It is loaded into other people's programs, ahead of any sanitizer's runtime.
verbs_shim = shared_library(
  'rocelab-verbs',
  'shim/commands.c',
  'shim/hooks.c',
  'shim/nodes.c', 'shim/output.c',
  '../host/local_socket.c',
  include_directories: '..',
  dependencies: verbs_headers,
  link_args: '-Wl,-z,now',
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_lto=false'],
  install: true,
  install_dir: library_folder,
)
