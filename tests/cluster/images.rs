//! The cluster runs the wanted image.
