project('files', 'c', 'cpp', default_options: ['buildtype=release', 'b_lundef=false', 'werror=true'])
executable('app', 'main.c', objects: '../subject.o',
           link_with: [static_library('sides', 'left.c', 'right.c'), shared_library('files', 'library.c')])
