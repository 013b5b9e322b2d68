name: napari-line-segments
display_name: Line segments
categories: ["Annotation", "Measurement", "Segmentation"]
contributions:
  commands:
    - id: napari-line-segments.detect
      python_name: napari_line_segments.plugin.widgets.detect:DetectWidget
      title: Detect line segments
    - id: napari-line-segments.spicules
      python_name: napari_line_segments.plugin.samples:spicules
      title: Open generated spicules
    - id: napari-line-segments.drawing
      python_name: napari_line_segments.plugin.samples:drawing
      title: Open a generated drawing
    - id: napari-line-segments.halpha
      python_name: napari_line_segments.plugin.samples:halpha
      title: Download and open H-alpha fibrils
    - id: napari-line-segments.read_fits
      python_name: napari_line_segments.plugin.fits_reader:get_reader
      title: Open a FITS image or cube
    - id: napari-line-segments.edit
      python_name: napari_line_segments.plugin.widgets.edit:EditWidget
      title: Edit segments
    - id: napari-line-segments.read_result
      python_name: napari_line_segments.plugin.saving:get_reader
      title: Open a saved result
    - id: napari-line-segments.write_result
      python_name: napari_line_segments.plugin.saving:write
      title: Save a result
    - id: napari-line-segments.measure
      python_name: napari_line_segments.plugin.widgets.measure:MeasureWidget
      title: Measure segments
    - id: napari-line-segments.limb
      python_name: napari_line_segments.plugin.samples:limb
      title: Open a generated solar limb
    - id: napari-line-segments.fibres
      python_name: napari_line_segments.plugin.samples:fibres
      title: Open generated fibres
    - id: napari-line-segments.track
      python_name: napari_line_segments.plugin.widgets.track:TrackWidget
      title: Track segments
    - id: napari-line-segments.jets
      python_name: napari_line_segments.plugin.samples:jets
      title: Open a generated series of jets
  widgets:
    - command: napari-line-segments.detect
      display_name: Detect line segments
      tabify: true
    - command: napari-line-segments.edit
      display_name: Edit segments
      tabify: true
    - command: napari-line-segments.measure
      display_name: Measure segments
      tabify: true
    - command: napari-line-segments.track
      display_name: Track segments
      tabify: true
  writers:
    - command: napari-line-segments.write_result
      display_name: result, with edits and memberships
      layer_types: ["shapes", "points?"]
      filename_extensions: [".segments"]
    - command: napari-line-segments.write_result
      display_name: result, with edits and memberships
      layer_types: ["vectors", "points?"]
      filename_extensions: [".segments"]
  readers:
    - command: napari-line-segments.read_result
      filename_patterns: ["*.segments"]
    - command: napari-line-segments.read_fits
      filename_patterns: ["*.fits", "*.fit", "*.fts", "*.fz", "*.fits.gz", "*.fit.gz", "*.fts.gz"]
  sample_data:
    - command: napari-line-segments.spicules
      key: spicules
      display_name: Spicules (generated)
    - command: napari-line-segments.drawing
      key: drawing
      display_name: Drawing (generated)
    - command: napari-line-segments.limb
      key: limb
      display_name: Solar limb (generated)
    - command: napari-line-segments.fibres
      key: fibres
      display_name: Fibres (generated)
    - command: napari-line-segments.jets
      key: jets
      display_name: Jets in time (generated)
    - command: napari-line-segments.halpha
      key: halpha
      display_name: H-alpha fibrils (BBSO/GST, Jiang et al. 2021)
