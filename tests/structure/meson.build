foreach name : ['includes', 'symbols']
  test(name, files(name + '.sh'), suite: 'unit', kwargs: as_script, depends: rocelab)
endforeach
