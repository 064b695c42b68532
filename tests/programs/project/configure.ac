AC_INIT([files], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_CXX
LT_INIT([disable-static])
AC_CHECK_FUNC([close], [], [AC_MSG_ERROR([close was not found])])
AC_CHECK_FUNC([defined_nowhere], [AC_MSG_ERROR([a function that does not exist was found])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
