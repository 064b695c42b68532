install(FILES haloctl.bash DESTINATION share/bash-completion/completions RENAME haloctl)
install(FILES haloctl.zsh DESTINATION share/zsh/vendor-completions RENAME _haloctl)
install(FILES haloctl.fish DESTINATION share/fish/vendor_completions.d)
