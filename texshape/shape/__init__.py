"""Active shape model assemblies, built from label maps."""
