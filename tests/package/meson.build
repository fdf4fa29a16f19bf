# tests/package/release is too slow to be one of these.
foreach name : ['completion', 'installed', 'schemas']
  test(name, files(name + '.sh'), suite: 'system', kwargs: as_script, depends: [rocelab, man_pages])
endforeach
