foreach name : ['aggregation', 'congestion', 'controller', 'prediction', 'trailers', 'ultra_ethernet']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: bench)
  test(name, program, suite: 'unit', workdir: root, timeout: 600)
endforeach

# Built here so that it is linted, and cannot fall behind the header.
shared_module('fair_share', '../../config/plugin/fair_share.c', include_directories: '../../lib/include')

foreach name, suite : {'plugins': 'system', 'train': 'system', 'live_stack': 'stock'}
  test(
    name,
    files(name + '.sh'),
    suite: suite,
    kwargs: as_script,
    depends: rocelab,
    is_parallel: suite == 'system',
  )
endforeach
