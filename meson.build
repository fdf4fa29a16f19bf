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

command_folder = get_option('prefix') / get_option('bindir')
library_folder = get_option('prefix') / get_option('libdir') / 'rocelab'
data_folder = get_option('prefix') / get_option('datadir')
shared_folder = data_folder / 'rocelab'

# The installed parts find each other by relative paths, so that they can be moved together.
way = {}
foreach name, ends : {
  'command to libraries': [command_folder, library_folder],
  'command to shared': [command_folder, shared_folder],
  'testbed to command': [shared_folder / 'testbed', command_folder],
}
  found = run_command('realpath', '-ms', '--relative-to', ends, check: true)
  way += {name: found.stdout().strip()}
endforeach

subdir('config/presets')
subdir('lib')
subdir('drivers')
subdir('app')

# As in the source tree, so that the manual's paths and links hold.
install_data('README.md', install_dir: shared_folder)
install_subdir('config', install_dir: shared_folder, exclude_files: 'presets/meson.build')
install_subdir('doc', install_dir: shared_folder)
install_subdir('tests/data', install_dir: shared_folder / 'tests')
install_subdir(
  'testbed',
  install_dir: shared_folder,
  exclude_files: ['box', 'build'], # these need the source tree
  exclude_directories: 'package',
)
install_symlink(
  'rocelab',
  install_dir: shared_folder / 'testbed',
  pointing_to: way['testbed to command'] / 'rocelab',
)

if get_option('tests')
  subdir('tests')
  subdir('tests/clock')
endif
