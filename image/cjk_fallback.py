"""Makes matplotlib draw Chinese text whichever font a script asks for."""
import sys

FONT = "WenQuanYi Micro Hei"


def _add_fallback(font_manager):
    find_fonts = font_manager.FontManager._find_fonts_by_props

    def find_with_fallback(self, *args, **kwargs):
        return [*find_fonts(self, *args, **kwargs), self.findfont(FONT)]

    font_manager.FontManager._find_fonts_by_props = find_with_fallback


class _Finder:
    """Waits for the import, so that other programs do not pay for loading matplotlib."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "matplotlib.font_manager":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_patch(module):
            load(module)
            # A later matplotlib from pip may lack it.
            if hasattr(module.FontManager, "_find_fonts_by_props"):
                _add_fallback(module)

        spec.loader.exec_module = load_and_patch
        return spec


sys.meta_path.insert(0, _Finder)
