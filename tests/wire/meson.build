foreach name, suite : {'ports': 'system', 'guests': 'guests'}
  test(
    'wire_' + name,
    files(name + '.sh'),
    suite: suite,
    kwargs: as_script,
    depends: [rocelab, tools],
    is_parallel: false,
  )
endforeach
