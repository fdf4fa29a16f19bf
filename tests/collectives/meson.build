# These stand for a user's programs, which are not sanitized when rocelab is.
as_stock = ['b_sanitize=none', 'b_lto=false']

collective_programs = [
  executable(
    'nccl_collectives',
    ['nccl/channel.c', 'nccl/collectives.c', 'nccl/elf_symbol.c', 'nccl/team.c', 'nccl/transport.c'],
    override_options: as_stock,
  ),
  shared_module('other_release', 'nccl/other_release.c', override_options: as_stock),
]

open_mpi = dependency('ompi-c', required: false, include_type: 'system')
if open_mpi.found()
  collective_programs += executable(
    'mpi_all_reduce',
    'mpi_all_reduce.c',
    dependencies: open_mpi,
    override_options: as_stock,
  )
endif

if add_languages('cpp', required: false, native: false)
  gloo = meson.get_compiler('cpp').find_library(
    'gloo',
    has_headers: 'gloo/transport/ibverbs/device.h',
    required: false,
  )
  if gloo.found()
    collective_programs += executable(
      'gloo_all_reduce',
      'gloo_all_reduce.cpp',
      dependencies: [gloo, dependency('threads')],
      override_options: as_stock + ['cpp_std=c++17'],
    )
  endif
endif

foreach name : ['gloo', 'launchers', 'nccl', 'open_mpi']
  test(
    name,
    files(name + '.sh'),
    suite: 'stock',
    kwargs: as_script,
    depends: [rocelab, collective_programs],
    is_parallel: false,
  )
endforeach
