project('app', 'c')
executable('app', 'app.c', c_args: '-DPARSE', link_with: static_library('parse', 'parse.c'))
