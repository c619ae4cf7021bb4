find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)

hmcd_layer(core USES comm LINKS EXPAT::EXPAT ZLIB::ZLIB PkgConfig::LAPACKE)
