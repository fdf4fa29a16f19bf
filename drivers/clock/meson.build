# It is loaded into other people's programs, ahead of any sanitizer's runtime.
clock_library = shared_library(
  'rocelab-clock',
  'deadlines.c',
  'dilation.c',
  'futex.c',
  'hook.c',
  'polls.c',
  'proc_file.c',
  'readings.c',
  'sleeps.c',
  'socket_timeouts.c',
  'timer_clocks.c',
  'timers.c',
  'translate.c',
  # Fortified headers define some of the hooked functions themselves.
  c_args: '-U_FORTIFY_SOURCE',
  # Lazy binding would run the dynamic linker inside signal handlers.
  link_args: ['-Wl,-z,now', '-Wl,-Bsymbolic-functions'],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_lto=false'],
  install: true,
  install_dir: library_folder,
)
