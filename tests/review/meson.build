plugin = shared_module('plugin', '../../config/plugin/fair_share.c', include_directories: '../../lib/include')

test(
  'harms',
  executable('test_harms', 'test_harms.c', '../edge/peers.c', dependencies: rig),
  suite: 'unit',
  env: {'PLUGIN': plugin.full_path()},
  depends: plugin,
  workdir: root,
  timeout: 600,
)
foreach name : ['cycles', 'thresholds']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: rig), suite: 'unit', workdir: root, timeout: 600)
endforeach
