project(
  'rocelab',
  'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=release', 'debug=true', 'warning_level=2', 'b_lto=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wno-missing-field-initializers',
  # Fused multiply-adds would round differently, and a simulation must repeat on any machine.
  '-ffp-contract=off',
  language: 'c',
)

# Only the command is worth optimising as a whole; doing so for each test would take minutes.
whole_program = []
if get_option('b_lto') and cc.get_id() == 'gcc'
  add_project_arguments('-ffat-lto-objects', language: 'c')
  add_project_link_arguments('-fno-lto', language: 'c')
  whole_program = ['-flto', '-flto=auto'] # only the first cancels -fno-lto
endif

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

subdir('config/presets')
subdir('lib')
subdir('drivers')
subdir('app')
if get_option('tests')
  subdir('tests')
  subdir('tests/clock')
endif
