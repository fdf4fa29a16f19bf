test('manual_links', files('links.sh'), suite: 'unit', workdir: root, timeout: 600)

foreach name : ['bump-in-the-wire', 'veth-tap-lab', 'pfc-ab']
  test(
    'tutorial_' + name.underscorify(),
    files(name + '.sh'),
    suite: 'stock',
    kwargs: as_script,
    depends: [rocelab, collective_programs],
    is_parallel: false,
  )
endforeach
