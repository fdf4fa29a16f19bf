foreach name : ['includes', 'symbols']
  test(name, files(name + '.sh'), suite: 'unit', env: system_environment, depends: rocelab, workdir: root)
endforeach
