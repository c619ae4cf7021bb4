pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
find_package(Threads REQUIRED)

hmcd_layer(daemon EXCLUDE main.c USES core proto LINKS PkgConfig::UV PkgConfig::SQLITE Threads::Threads m)

add_executable(hmcd main.c)
target_link_libraries(hmcd PRIVATE hmcd_daemon)
# Records name the build by this hash.
target_link_options(hmcd PRIVATE LINKER:--build-id)
