test(
  'af_xdp',
  files('af_xdp.sh'),
  suite: 'system',
  kwargs: as_script,
  depends: [rocelab, tools],
  is_parallel: false,
)
