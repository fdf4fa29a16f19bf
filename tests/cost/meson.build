# Instructions depend on the compiler and its options, so the budgets are for one build.
is_budgeted = (
  host_machine.cpu_family() == 'x86_64'
  and cc.get_id() == 'gcc'
  and cc.version().startswith('12.')
  and get_option('optimization') == '3'
  and get_option('b_lto')
  and get_option('b_sanitize') == 'none'
)
test(
  'instructions',
  files('instructions.sh'),
  suite: 'cost',
  # Meson would have malloc fill what it hands out, and that would be counted.
  env: system_environment + {'IS_BUDGETED': is_budgeted ? 'yes' : '', 'MALLOC_PERTURB_': '0'},
  depends: [rocelab, tools, shared_module('stepping_clock', 'stepping_clock.c')],
  workdir: root,
  timeout: 900,
)
