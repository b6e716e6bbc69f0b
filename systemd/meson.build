install_data('pillion.service', 'pillion@.service', install_dir: get_option('systemd_unit_dir'))
install_data('sysusers.conf', rename: 'pillion.conf', install_dir: 'lib/sysusers.d')
install_data('pillion.toml', 'strict.conf')
