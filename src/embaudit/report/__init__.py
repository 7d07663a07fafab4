"""Reports as text and files. Each output is a module with `render(report, path)`; `outputs` lists them."""
