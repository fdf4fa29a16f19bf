foreach name : ['devinfo', 'scenario', 'pingpong', 'perftest', 'leaf_spine', 'rping', 'ucx', 'libfabric', 'pyverbs', 'soft_roce']
  test(
    'stock_' + name,
    files(name + '.sh'),
    suite: name == 'soft_roce' ? 'guests' : 'stock',
    kwargs: as_script,
    depends: rocelab,
    is_parallel: false,
  )
endforeach
