proxy_dep = declare_dependency(dependencies: [base_dep, os_dep, http_dep])
