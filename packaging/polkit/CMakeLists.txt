install(FILES org.halo.Halo1.policy DESTINATION share/polkit-1/actions)
