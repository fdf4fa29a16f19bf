app_sources = files(
  'check.c',
  'compare.c',
  'compare/plan.c',
  'compare/resume.c',
  'compare/sweep.c',
  'compare/task.c',
  'compare/variants.c',
  'ctl.c',
  'ctl_requests.c',
  'doctor.c',
  'doctor_trials.c',
  'exec.c',
  'experiment.c',
  'experiment/announcement.c',
  'experiment/files.c',
  'experiment/outcome.c',
  'import.c',
  'input.c',
  'inspect.c',
  'main.c',
  'options.c',
  'port_settings.c',
  'preflight.c',
  'reference.c',
  'reference/completion.c',
  'reference/details.c',
  'reference/key_completion.c',
  'reference/man.c',
  'reference/roff.c',
  'run.c',
  'selftest.c',
  'short_memory.c',
  'sim.c',
  'top.c',
  'train.c',
  'trial.c',
  'wire.c',
  'wire_port.c',
)

rocelab = executable(
  'rocelab',
  app_sources,
  c_args: '-DROCELAB_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [survey_drivers, cluster, dependency('ncurses', include_type: 'system')],
  link_args: [whole_program, '-Wl,--wrap=calloc,--wrap=reallocarray'], # see short_memory.c
  link_depends: [clock_library, verbs_shim],
  install: true,
)

man_pages = [
  custom_target(
    output: 'man1',
    command: [find_program('write-man-pages'), rocelab, '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'),
  ),
  custom_target(
    output: 'rocelab-scenario.5',
    command: [rocelab, 'reference', 'man', 'scenario'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man5',
  ),
]

install_data(
  'completion/rocelab.bash',
  rename: 'rocelab',
  install_dir: data_folder / 'bash-completion/completions',
)
install_data('completion/_rocelab', install_dir: data_folder / 'zsh' / get_option('zsh_folder'))
