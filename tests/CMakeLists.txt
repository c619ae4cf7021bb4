add_subdirectory(unit)
add_subdirectory(service)
add_subdirectory(fuzz)
