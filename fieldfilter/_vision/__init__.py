"""From a grey page to components, their features, and regions."""
