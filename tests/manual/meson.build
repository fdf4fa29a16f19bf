test('manual_links', files('links.sh'), suite: 'unit', workdir: root, timeout: 600)

foreach name : ['bump-in-the-wire', 'veth-tap-lab', 'pfc-ab']
  test(
    'tutorial_' + name.underscorify(),
    files(name + '.sh'),
    suite: 'stock',
    env: system_environment,
    depends: [rocelab, collective_programs],
    workdir: root,
    is_parallel: false,
    timeout: 900,
  )
endforeach
