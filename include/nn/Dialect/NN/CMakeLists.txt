add_subdirectory(Checks)
add_subdirectory(IR)
add_subdirectory(Transforms)
