plugin = shared_module('plugin', '../../config/plugin/fair_share.c', include_directories: '../../lib/include')

# These build a thousand graphs, and malloc would fill the room that each reserves for the largest.
review_environment = {'PLUGIN': plugin.full_path(), 'MALLOC_PERTURB_': '0'}
foreach name, more : {'harms': ['../edge/peers.c'], 'cycles': [], 'thresholds': []}
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', more, dependencies: rig),
    suite: 'unit',
    env: review_environment,
    depends: plugin,
    workdir: root,
    timeout: 600,
  )
endforeach
