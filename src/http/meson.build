http_dep = declare_dependency(dependencies: os_dep)
